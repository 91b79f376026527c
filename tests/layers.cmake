# Fails if a folder of src/ includes from one that is not in a row above its own.
cmake_minimum_required(VERSION 3.25)
set(rows
  "base"
  "diag sym archive"
  "schema"
  "ir"
  "pt2 kernels verify ops quant"
  "analysis"
  "lowering"
  "passes"
  "run partition"
  "calibration"
  "pipeline"
  "formats devices"
  "options"
  "api"
  "report"
  "cli python")

set(above "")
foreach(row IN LISTS rows)
  separate_arguments(folders UNIX_COMMAND "${row}")
  foreach(folder IN LISTS folders)
    set(allowed_in_${folder} ${above} ${folder} pt2c)
  endforeach()
  list(APPEND above ${folders})
endforeach()
# A format hands work to its delegates, and an NPU judges what a format has lowered.
list(APPEND allowed_in_formats devices)
list(APPEND allowed_in_devices formats)

file(GLOB_RECURSE files RELATIVE ${SOURCE} ${SOURCE}/*.h ${SOURCE}/*.cpp)
if(NOT files)
  message(FATAL_ERROR "no sources in ${SOURCE}")
endif()
foreach(file IN LISTS files)
  string(REGEX MATCH "^[^/]+" folder ${file})
  file(STRINGS ${SOURCE}/${file} includes REGEX "^#include \"[^/]+/")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^#include \"([^/]+)/.*" "\\1" used "${include}")
    if(NOT used IN_LIST allowed_in_${folder})
      message(SEND_ERROR "${file} may not include from ${used}/")
    endif()
  endforeach()
endforeach()

# Only formats/ and devices/ name a target, comments apart. Archives come from ExecuTorch too, and
# may call the operators of torch.onnx.ops: those files read them.
set(readers "^(pt2/|verify/(edge|program_checks)|schema/spelling|ops/nn/onnx_operators)")
foreach(file IN LISTS files)
  if(file MATCHES "^(formats|devices)/" OR file MATCHES "${readers}")
    continue()
  endif()
  file(READ ${SOURCE}/${file} code)
  string(REGEX REPLACE "//[^\n]*" "" code "${code}")
  string(TOLOWER "${code}" code)
  if(code MATCHES "onnx|executorch|\\.pte|xnnpack|litert|tflite|ethos-|neutron|webgpu|qnn|coreai|aimodel")
    message(SEND_ERROR "${file} names ${CMAKE_MATCH_0}, which belongs in formats/ or devices/")
  endif()
endforeach()

# Only the platform layer includes a header of the operating system.
file(GLOB_RECURSE portable ${SOURCE}/*.cpp ${SOURCE}/*.h)
list(FILTER portable EXCLUDE REGEX "/base/platform/")
foreach(path IN LISTS portable)
  file(STRINGS ${path} found REGEX "^#include <((sys/|mach-o/)?[a-z_]+\\.h|csignal)>")
  list(FILTER found EXCLUDE REGEX "<(simdjson|libdeflate|zlib|stb_image|stb_image_resize)\\.h>")
  if(found)
    message(SEND_ERROR "${path} has ${found}, which belongs in base/platform")
  endif()
endforeach()
