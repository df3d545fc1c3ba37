# Builds the library with Cargo, and installs it with its headers and package files. Another
# project may also take this one in with add_subdirectory() or FetchContent, and link the same
# targets that find_package(Paimon) gives.
cmake_minimum_required(VERSION 3.20)

file(STRINGS Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(Paimon VERSION ${version} LANGUAGES C)

set(PAIMON_CARGO_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(PAIMON_CARGO_FLAGS "" CACHE STRING "More arguments for Cargo, such as --offline")
option(PAIMON_INSTALL "Add the rules that install the library" ON)
option(PAIMON_STATIC "Also build and install libpaimon.a" ON)
option(PAIMON_STRIP "Install the shared library without the names of its inner functions" ON)
option(PAIMON_ORC "Read and write ORC files" ON)
option(PAIMON_S3 "The built-in client of S3" ON)
option(PAIMON_OSS "The built-in client of Alibaba Cloud OSS" ON)
option(PAIMON_GCS "The built-in client of Google Cloud Storage" ON)
option(PAIMON_AZURE "The built-in client of Azure storage" ON)
option(PAIMON_REST "The client of REST catalogs" ON)
option(PAIMON_HIVE "The client of Hive metastores" ON)
option(PAIMON_VECTOR "Vector indexes" ON)
option(PAIMON_HDFS "The built-in client of HDFS" OFF)
option(PAIMON_JDBC "JDBC catalogs on SQLite and PostgreSQL" OFF)
option(PAIMON_FULL_TEXT "Full-text indexes" OFF)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  # One layout on every distribution, so that CMAKE_PREFIX_PATH always finds it.
  set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Libraries, relative to the prefix")
  set(target_dir target)
else()
  set(target_dir "${PROJECT_BINARY_DIR}/cargo")
endif()
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)

if(DEFINED ENV{CARGO_TARGET_DIR})
  set(target_dir "$ENV{CARGO_TARGET_DIR}")
endif()
cmake_path(ABSOLUTE_PATH target_dir BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
string(REGEX REPLACE "^dev$" debug profile_dir ${PAIMON_CARGO_PROFILE})
set(built "${target_dir}/${profile_dir}")
set(soname libpaimon.so.1)
set(PAIMON_SYSTEM_LIBRARIES pthread dl m rt)

separate_arguments(cargo_flags UNIX_COMMAND "${PAIMON_CARGO_FLAGS}")
function(features_that_are_on result)
  set(chosen "")
  foreach(feature ${ARGN})
    string(MAKE_C_IDENTIFIER "PAIMON_${feature}" setting)
    string(TOUPPER ${setting} setting)
    if(${setting})
      list(APPEND chosen ${feature})
    endif()
  endforeach()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

set(default_features orc s3 oss gcs azure rest hive vector)
features_that_are_on(kept ${default_features})
features_that_are_on(features hdfs jdbc full-text)
if(NOT "${kept}" STREQUAL "${default_features}")
  list(REMOVE_ITEM cargo_flags --no-default-features)
  list(APPEND cargo_flags --no-default-features)
  list(APPEND features ${kept})
endif()
list(TRANSFORM features PREPEND --features=)
list(APPEND cargo_flags ${features})
set(cargo_build "${CMAKE_COMMAND}" -E env MAKEFLAGS=
    "${CARGO}" build --locked --profile ${PAIMON_CARGO_PROFILE} --target-dir "${target_dir}"
    ${cargo_flags})

# Only Cargo knows what is stale, so its rule depends on a file that never exists.
add_custom_command(OUTPUT ask_cargo COMMENT "")
set_source_files_properties("${PROJECT_BINARY_DIR}/ask_cargo" PROPERTIES SYMBOLIC ON)
add_custom_command(OUTPUT "${built}/libpaimon.so"
  COMMAND ${cargo_build}
  DEPENDS "${PROJECT_BINARY_DIR}/ask_cargo"
  BYPRODUCTS "${built}/libpaimon.a"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Running Cargo"
  USES_TERMINAL VERBATIM)
add_custom_target(paimon_cargo ALL DEPENDS "${built}/libpaimon.so")

add_library(Paimon::paimon SHARED IMPORTED GLOBAL)
add_dependencies(Paimon::paimon paimon_cargo)
set_target_properties(Paimon::paimon PROPERTIES
  IMPORTED_LOCATION "${built}/libpaimon.so"
  IMPORTED_SONAME ${soname}
  INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include")

if(PAIMON_STATIC)
  set(sealed "${PROJECT_BINARY_DIR}/libpaimon.a")
  add_custom_command(OUTPUT "${sealed}"
    COMMAND "${CMAKE_COMMAND}" -E env
            "LD=${CMAKE_LINKER}" "OBJCOPY=${CMAKE_OBJCOPY}" "AR=${CMAKE_AR}"
            "${PROJECT_SOURCE_DIR}/cmake/seal-archive.sh" "${built}/libpaimon.a"
            "${PROJECT_SOURCE_DIR}/include/exports.txt" "${sealed}"
    DEPENDS "${built}/libpaimon.a" include/exports.txt cmake/seal-archive.sh
    VERBATIM)
  add_custom_target(paimon_seal ALL DEPENDS "${sealed}")
  add_dependencies(paimon_seal paimon_cargo)

  add_library(Paimon::paimon_static STATIC IMPORTED GLOBAL)
  add_dependencies(Paimon::paimon_static paimon_seal)
  set_target_properties(Paimon::paimon_static PROPERTIES
    IMPORTED_LOCATION "${sealed}"
    INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include"
    INTERFACE_LINK_LIBRARIES "${PAIMON_SYSTEM_LIBRARIES}")
endif()

if(NOT PAIMON_INSTALL)
  return()
endif()

set(notices "${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES")
add_custom_command(OUTPUT "${notices}"
  COMMAND "${CMAKE_COMMAND}" "-Dcargo_build=${cargo_build}" "-Doutput=${notices}"
          -P cmake/write-notices.cmake
  DEPENDS "${built}/libpaimon.a" cmake/write-notices.cmake
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)
add_custom_target(paimon_notices ALL DEPENDS "${notices}")
add_dependencies(paimon_notices paimon_cargo)

set(shared "${built}/libpaimon.so")
if(PAIMON_STRIP)
  set(shared "${PROJECT_BINARY_DIR}/libpaimon-stripped.so")
  add_custom_command(OUTPUT "${shared}"
    COMMAND "${CMAKE_STRIP}" --strip-unneeded -o "${shared}" "${built}/libpaimon.so"
    DEPENDS "${built}/libpaimon.so"
    VERBATIM)
  add_custom_target(paimon_strip ALL DEPENDS "${shared}")
  add_dependencies(paimon_strip paimon_cargo)
endif()

# pip builds the wheel through scikit-build-core, which adds the Python files and LICENSE. It also
# sets SKBUILD while it builds a project that takes this one in.
if(SKBUILD AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  install(PROGRAMS "${shared}" DESTINATION libpaimon RENAME libpaimon.so)
  install(FILES "${notices}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
  return()
endif()

install(DIRECTORY include/paimon TYPE INCLUDE MESSAGE_NEVER)
install(PROGRAMS "${shared}" DESTINATION ${CMAKE_INSTALL_LIBDIR} RENAME ${soname})
file(CREATE_LINK ${soname} "${PROJECT_BINARY_DIR}/libpaimon.so" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/libpaimon.so" ${sealed} DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES LICENSE "${notices}" DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/paimon)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Paimon)
configure_package_config_file(cmake/PaimonConfig.cmake.in PaimonConfig.cmake
  INSTALL_DESTINATION ${package_dir}
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(PaimonConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/PaimonConfig.cmake"
              "${PROJECT_BINARY_DIR}/PaimonConfigVersion.cmake"
        DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN PAIMON_SYSTEM_LIBRARIES " -l" pc_libraries)
configure_file(cmake/paimon.pc.in paimon.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/paimon.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
