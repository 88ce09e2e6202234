stowage_library(stowage_whatif STATIC
  capacity.cpp compare.cpp drain.cpp explain.cpp html_report.cpp json_answers.cpp node_examiner.cpp node_query.cpp size.cpp
  table_answers.cpp)
target_link_libraries(stowage_whatif PUBLIC stowage_stream PRIVATE absl::strings)
# The engine does the heavy work.
target_compile_options(stowage_whatif PRIVATE $<$<CONFIG:Release>:-O1>)
