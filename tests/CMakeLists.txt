pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test-support STATIC ${support_sources})
target_include_directories(test-support PUBLIC .)
target_link_libraries(test-support PUBLIC weir-core PkgConfig::CMOCKA)

add_executable(weir-script-test script_test.c)
target_link_libraries(weir-script-test PRIVATE test-support)

file(GLOB scripts CONFIGURE_DEPENDS scripts/*.test)
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME script-${name} COMMAND weir-script-test ${script})
endforeach()

file(GLOB units CONFIGURE_DEPENDS unit/*.c)
foreach(unit ${units})
  get_filename_component(name ${unit} NAME_WE)
  add_executable(unit-${name} ${unit})
  target_link_libraries(unit-${name} PRIVATE test-support)
  add_test(NAME unit-${name} COMMAND unit-${name})
endforeach()

# Each call that faults.c declares fallible is sent there by the linker.
add_executable(weir-faults faults.c)
target_link_libraries(weir-faults PRIVATE test-support)
target_compile_definitions(weir-faults PRIVATE PARQUET="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs/parquet"
                                               ARROW="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs/arrow")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults.c)
file(STRINGS faults.c fallible REGEX "^FALLIBLE")
list(TRANSFORM fallible REPLACE "^[^,]*, ([a-z0-9_]+),.*" "LINKER:--wrap=\\1")
target_link_options(weir-faults PRIVATE ${fallible} LINKER:--wrap=json_loadb)
add_test(NAME faults COMMAND weir-faults)

list(FILTER kernel_sources EXCLUDE REGEX "/main\\.c$")
add_library(fuzz-targets STATIC fuzz/targets.c ${kernel_sources})
target_link_libraries(fuzz-targets PUBLIC test-support PkgConfig::KERNEL)
add_executable(weir-fuzz-replay fuzz/replay.c)
target_link_libraries(weir-fuzz-replay PRIVATE fuzz-targets)
add_test(NAME fuzz-inputs COMMAND weir-fuzz-replay ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs)
add_executable(weir-fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.c)
target_link_libraries(weir-fuzzer PRIVATE fuzz-targets -fsanitize=fuzzer)
set_tests_properties(faults PROPERTIES ENVIRONMENT TMPDIR=/dev/shm COST 100) # it syncs very often
