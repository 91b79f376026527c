# Fails if the object file for AVX2 defines a function that other code could be linked to. A
# processor without those instructions would crash in it.
execute_process(COMMAND ${NM} --defined-only --extern-only ${LIBRARY} --print-file-name
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "arithmetic_avx2[^\n]* [TW] [^\n]*" functions "${symbols}")
if(NOT functions)
  message(FATAL_ERROR "${LIBRARY} has no functions for AVX2")
endif()
list(FILTER functions EXCLUDE REGEX "pt2c_avx2_eigen|__clang_call_terminate")
if(functions)
  message(FATAL_ERROR "these are shared with other object files: ${functions}")
endif()
