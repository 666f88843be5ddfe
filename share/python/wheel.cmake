# What a wheel has beyond `cmake --install`. All of that goes in the wheel's data, which pip unpacks
# at the root of an environment: there the programs find their files, and Jupyter finds the kernel.

install(CODE "set(CMAKE_INSTALL_PREFIX [[${SKBUILD_DATA_DIR}]])")

# Unlike a RUNPATH, an RPATH also serves the libraries that those libraries need.
set_target_properties(weir weir-kernel PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/weir"
                                                  BUILD_WITH_INSTALL_RPATH ON)
target_link_options(weir PRIVATE LINKER:--disable-new-dtags)
target_link_options(weir-kernel PRIVATE LINKER:--disable-new-dtags)

install(CODE "execute_process(COMMAND [[${Python_EXECUTABLE}]] -B [[${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.py]]
                              [[${SKBUILD_DATA_DIR}]] [[$<TARGET_FILE:weir>]] [[$<TARGET_FILE:weir-kernel>]]
                              COMMAND_ERROR_IS_FATAL ANY)")

# The environment need not be on PATH. Jupyter puts the spec's own folder for {resource_dir}.
file(READ share/kernel/kernel.json spec)
string(JSON spec SET "${spec}" argv 0 [["{resource_dir}/../../../../bin/weir-kernel"]])
set(kernel_spec ${PROJECT_BINARY_DIR}/kernel.json)
file(WRITE ${kernel_spec} "${spec}\n")
