# A project of its own, which uses an installed libpaimon:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.20)
project(PaimonExamples CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Paimon 0.1 REQUIRED)
set(PAIMON_TARGET Paimon::paimon CACHE STRING "Paimon::paimon or Paimon::paimon_static")

foreach(example quickstart show_table write_audit_publish)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE ${PAIMON_TARGET})
endforeach()
