set(STOWAGE_KUBE_PROGRAMS ${PROJECT_SOURCE_DIR}/build/kubernetes/bin CACHE PATH "The folder of etcd and kube-apiserver")

foreach(suite access faults scheduling)
  add_test(NAME Kube.${suite} COMMAND ${PYTHON_WITH_GRPC} ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(Kube.${suite} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 COST 100 ENVIRONMENT
    "STOWAGE=$<TARGET_FILE:stowage>;STOWAGE_KUBE_PROGRAMS=${STOWAGE_KUBE_PROGRAMS};PYTHONPATH=${PROJECT_SOURCE_DIR}/bench:${PROJECT_SOURCE_DIR}/tests/cli")
endforeach()
