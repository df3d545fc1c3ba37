# cmake -Dcargo_build=COMMAND -Doutput=FILE -P write-notices.cmake
# Gathers the licences of the crates that a finished build used. Repeating its command compiles
# nothing, and names exactly the crates of its features and platform.
cmake_minimum_required(VERSION 3.20)

execute_process(COMMAND ${cargo_build} --message-format=json
  OUTPUT_VARIABLE messages ERROR_VARIABLE log RESULT_VARIABLE failed)
string(REGEX MATCHALL "\"manifest_path\":\"[^\"]+" manifests "${messages}")
if(failed OR NOT manifests)
  message(FATAL_ERROR "Cargo did not list the crates of the build:\n${log}")
endif()
list(TRANSFORM manifests REPLACE "^\"manifest_path\":\"" "")
list(REMOVE_DUPLICATES manifests)
list(SORT manifests)

function(read_field manifest name)
  file(STRINGS "${manifest}" line REGEX "^${name} = \"" LIMIT_COUNT 1)
  string(REGEX REPLACE "^[^\"]*\"([^\"]*)\".*" "\\1" value "${line}")
  set(${name} "${value}" PARENT_SCOPE)
endfunction()

set(crates "")
set(texts "")
set(text_count 0)
foreach(manifest IN LISTS manifests)
  foreach(field name version license repository)
    read_field("${manifest}" ${field})
  endforeach()
  if(name STREQUAL "libpaimon")
    continue()
  endif()
  string(APPEND crates "\n${name} ${version}: ${license}\n")

  # Files further down belong to the C libraries and data that a crate bundles.
  cmake_path(GET manifest PARENT_PATH crate)
  file(GLOB_RECURSE files RELATIVE "${crate}" "${crate}/*")
  list(FILTER files INCLUDE REGEX
       "(^|/)((UN)?LICEN[CS]E|COPYING|COPYRIGHT|NOTICE)[^/]*$|^(licen[cs]e|notice)[^/]*$")
  set(references "")
  foreach(file IN LISTS files)
    file(READ "${crate}/${file}" text)
    # zstd offers the GPL as an alternative, and xz has it for scripts that are not built.
    if(text MATCHES "^[ \t\r\n]*GNU [A-Z ]*PUBLIC LICENSE" AND NOT license MATCHES "GPL")
      continue()
    endif()
    string(SHA256 hash "${text}")
    if(NOT DEFINED number_of_${hash})
      math(EXPR text_count "${text_count} + 1")
      set(number_of_${hash} ${text_count})
      string(APPEND texts "\n========== Text ${text_count} ==========\n\n${text}")
    endif()
    string(APPEND references "    ${file}: text ${number_of_${hash}}\n")
  endforeach()
  # Some projects ship their licence with only one of their crates.
  string(SHA256 project "${repository} ${license}")
  if(references OR NOT repository)
    set(references_of_${project} "${references}")
  endif()
  string(APPEND crates "${references_of_${project}}")
endforeach()

file(WRITE "${output}" "\
libpaimon is built from these Rust crates, some of which only run during its build, and from Rust's
standard library (MIT OR Apache-2.0). Each crate is listed with its licence and the files that state
it, whose texts follow. The Apache License 2.0 is also in the file LICENSE.
${crates}${texts}")
