# Programs that link Arrow C++ beside libpaimon. Arrow's libraries and headers are those of pyarrow:
#   cmake -S examples/acero -B build/acero -DCMAKE_PREFIX_PATH=<prefix> -DPYARROW_DIR=<package>
cmake_minimum_required(VERSION 3.20)
project(PaimonAcero CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Paimon 1.0 REQUIRED)
set(PYARROW_DIR "" CACHE PATH "The directory of the Python package pyarrow")
file(GLOB arrow_libraries "${PYARROW_DIR}/libarrow.so.*" "${PYARROW_DIR}/libarrow_acero.so.*"
     "${PYARROW_DIR}/libparquet.so.*")
if(NOT arrow_libraries)
  message(FATAL_ERROR "PYARROW_DIR (${PYARROW_DIR}) holds no libarrow.so")
endif()

foreach(example rollup raw_files)
  add_executable(${example} ${example}.cpp)
  target_include_directories(${example} SYSTEM PRIVATE "${PYARROW_DIR}/include")
  target_link_libraries(${example} PRIVATE Paimon::paimon ${arrow_libraries})
endforeach()
