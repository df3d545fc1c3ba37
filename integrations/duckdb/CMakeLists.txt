# Builds paimon.duckdb_extension, one file with libpaimon inside:
#   cmake -S integrations/duckdb -B build/duckdb -DCMAKE_PREFIX_PATH="<libpaimon>;<DuckDB's headers>"
cmake_minimum_required(VERSION 3.20)
project(PaimonDuckDB CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(DUCKDB_VERSION v2.0.1 CACHE STRING "The version of the headers, which alone can load the file")
string(REPLACE x86_64 amd64 processor ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 processor ${processor})

find_package(Paimon 1.1 REQUIRED)
find_path(DUCKDB_INCLUDE_DIR duckdb.hpp REQUIRED)

# The extension proper. It takes DuckDB's symbols from the process that loads it.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  *.cpp catalog/*.cpp procedures/*.cpp write/*.cpp)
list(REMOVE_ITEM sources entry.cpp)
add_library(paimon_body MODULE ${sources})
# Parsing DuckDB's headers takes most of the time, so do it once.
set_target_properties(paimon_body PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(paimon_body SYSTEM PRIVATE "${DUCKDB_INCLUDE_DIR}")
target_compile_definitions(paimon_body PRIVATE NDEBUG)
target_link_libraries(paimon_body PRIVATE Paimon::paimon_static)
target_link_options(paimon_body PRIVATE LINKER:--exclude-libs,ALL)

# The file that DuckDB opens, with the body inside it.
add_library(paimon MODULE entry.cpp)
add_dependencies(paimon paimon_body)
set_target_properties(paimon PROPERTIES PREFIX "" SUFFIX .duckdb_extension)
set_source_files_properties(entry.cpp PROPERTIES
  OBJECT_DEPENDS "${PROJECT_BINARY_DIR}/libpaimon_body.so")
target_compile_definitions(paimon PRIVATE "PAIMON_BODY=\"$<TARGET_FILE:paimon_body>\"")
target_link_libraries(paimon PRIVATE ${CMAKE_DL_LIBS})
add_custom_command(TARGET paimon POST_BUILD
  COMMAND "${PROJECT_SOURCE_DIR}/append-footer.sh" $<TARGET_FILE:paimon> ${DUCKDB_VERSION}
          linux_${processor} v${Paimon_VERSION}
  VERBATIM)
