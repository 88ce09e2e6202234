add_library(stowage_api SHARED allocated_claim.cpp scheduler.cpp)
add_library(stowage::stowage ALIAS stowage_api)
stowage_warnings(stowage_api)
target_compile_features(stowage_api PUBLIC cxx_std_20)
target_include_directories(stowage_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(stowage_api PRIVATE stowage_cuda stowage_wire stowage_write)
target_link_options(stowage_api PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(stowage_api PROPERTIES
  OUTPUT_NAME stowage EXPORT_NAME stowage VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
