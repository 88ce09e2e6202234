# Stands in for the project when scripts/build-wheel packages a build folder, so that nothing is compiled again.
cmake_minimum_required(VERSION 3.25)
project(stowage_built LANGUAGES NONE)

install(SCRIPT ${STOWAGE_BUILD}/python/cmake_install.cmake COMPONENT python)
install(DIRECTORY ${STOWAGE_LICENSES}/ DESTINATION stowage/bin/licenses COMPONENT python)
