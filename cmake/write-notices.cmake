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

# For a crate that names this licence, and whose project ships no text.
set(plain_mit "\
Copyright (c) the authors of the crate

Permission is hereby granted, free of charge, to any person obtaining a copy of this software and
associated documentation files (the \"Software\"), to deal in the Software without restriction,
including without limitation the rights to use, copy, modify, merge, publish, distribute,
sublicense, and/or sell copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all copies or
substantial portions of the Software.

THE SOFTWARE IS PROVIDED \"AS IS\", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING BUT
NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND
NONINFRINGEMENT. IN NO EVENT SHALL THE AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM,
DAMAGES OR OTHER LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM, OUT
OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE SOFTWARE.
")

set(texts "")
set(text_count 0)
# Adds a line to `references` for the variable `text`, which is printed only once.
macro(refer_to_text label)
  string(SHA256 hash "${text}")
  if(NOT DEFINED number_of_${hash})
    math(EXPR text_count "${text_count} + 1")
    set(number_of_${hash} ${text_count})
    string(APPEND texts "\n========== Text ${text_count} ==========\n\n${text}")
  endif()
  string(APPEND references "    ${label}: text ${number_of_${hash}}\n")
endmacro()

set(used "")
foreach(manifest IN LISTS manifests)
  foreach(field name license repository)
    read_field("${manifest}" ${field})
  endforeach()
  if(name STREQUAL "libpaimon")
    continue()
  endif()
  list(APPEND used "${manifest}")

  # Files further down belong to the C libraries and data that a crate bundles.
  cmake_path(GET manifest PARENT_PATH crate)
  file(GLOB_RECURSE files RELATIVE "${crate}" "${crate}/*")
  list(FILTER files INCLUDE REGEX
       "(^|/)((UN)?LICEN[CS]E|COPYING|COPYRIGHT|NOTICE)[^/]*$|^(licen[cs]e|notice)[^/]*$|^LICENSES/")
  set(references "")
  foreach(file IN LISTS files)
    file(READ "${crate}/${file}" text)
    # zstd offers the GPL as an alternative, and xz has it for scripts that are not built.
    if(text MATCHES "^[ \t\r\n]*GNU [A-Z ]*PUBLIC LICENSE" AND NOT license MATCHES "GPL")
      continue()
    endif()
    refer_to_text("${file}")
  endforeach()
  string(SHA256 key "${manifest}")
  set(references_of_${key} "${references}")
  string(SHA256 project "${repository} ${license}")
  if(references AND repository AND NOT references_of_${project})
    set(references_of_${project} "${references}")
  endif()
endforeach()

set(crates "")
foreach(manifest IN LISTS used)
  foreach(field name version license repository)
    read_field("${manifest}" ${field})
  endforeach()
  string(SHA256 key "${manifest}")
  set(references "${references_of_${key}}")
  # Some projects ship their licence with only one of their crates.
  if(NOT references)
    string(SHA256 project "${repository} ${license}")
    set(references "${references_of_${project}}")
  endif()
  if(NOT references AND license MATCHES "MIT")
    set(text "${plain_mit}")
    refer_to_text(MIT)
    string(APPEND references "    Its authors are those of ${repository}\n")
  endif()
  string(APPEND crates "\n${name} ${version}: ${license}\n${references}")
endforeach()

file(WRITE "${output}" "\
libpaimon is built from these Rust crates, some of which only run during its build, and from Rust's
standard library (MIT OR Apache-2.0). Each crate is listed with its licence and the files that state
it, whose texts follow. The Apache License 2.0 is also in the file LICENSE.
${crates}${texts}")
