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
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS faults.c)
file(STRINGS faults.c fallible REGEX "^FALLIBLE")
list(TRANSFORM fallible REPLACE "^[^,]*, ([a-z0-9_]+),.*" "LINKER:--wrap=\\1")
target_link_options(weir-faults PRIVATE ${fallible})
add_test(NAME faults COMMAND weir-faults)
