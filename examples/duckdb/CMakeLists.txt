# Builds paimon.duckdb_extension, one file with libpaimon inside:
#   cmake -S examples/duckdb -B build/duckdb -DCMAKE_PREFIX_PATH="<libpaimon>;<DuckDB's headers>"
cmake_minimum_required(VERSION 3.20)
project(PaimonDuckDB CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(DUCKDB_VERSION v2.0.1 CACHE STRING "The version of the headers, which alone can load the file")
string(REPLACE x86_64 amd64 processor ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 processor ${processor})

find_package(Paimon 1.0 REQUIRED)
find_path(DUCKDB_INCLUDE_DIR duckdb_extension_v2.h REQUIRED)

add_library(paimon MODULE paimon_scan.cpp filters.cpp)
set_target_properties(paimon PROPERTIES
  PREFIX "" SUFFIX .duckdb_extension CXX_VISIBILITY_PRESET hidden)
target_include_directories(paimon SYSTEM PRIVATE "${DUCKDB_INCLUDE_DIR}")
target_compile_definitions(paimon PRIVATE
  DUCKDB_EXTENSION_NAME=paimon DUCKDB_V2_API_ALLOW_UNSTABLE=1)
target_link_libraries(paimon PRIVATE Paimon::paimon_static)
target_link_options(paimon PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
add_custom_command(TARGET paimon POST_BUILD
  COMMAND "${PROJECT_SOURCE_DIR}/append-footer.sh" $<TARGET_FILE:paimon> ${DUCKDB_VERSION}
          linux_${processor} v${Paimon_VERSION}
  VERBATIM)
