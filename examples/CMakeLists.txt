# A project of its own, which uses an installed libpaimon:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.20)
project(PaimonExamples CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

set(PAIMON_REPOSITORY "" CACHE STRING "A git URL to build libpaimon from, if it is not installed")
if(PAIMON_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(Paimon GIT_REPOSITORY "${PAIMON_REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(Paimon)
else()
  find_package(Paimon 1.1 REQUIRED)
endif()
set(PAIMON_TARGET Paimon::paimon CACHE STRING "Paimon::paimon or Paimon::paimon_static")

foreach(source connector.cpp quickstart.cpp search.cpp show_table.cpp write_audit_publish.cpp
    java_planner/worker.cpp)
  cmake_path(GET source STEM example)
  add_executable(${example} ${source})
  target_link_libraries(${example} PRIVATE ${PAIMON_TARGET})
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(connector PRIVATE Threads::Threads)
