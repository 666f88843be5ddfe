# What `cmake --install` and `cpack` carry. The folders are fixed, as the programs find their data
# in ../share/weir, wherever the prefix is moved to.

set(kernel_spec share/kernel/kernel.json)
if(SKBUILD)
  include(share/python/wheel.cmake)
endif()

install(TARGETS weir weir-kernel DESTINATION bin)
install(DIRECTORY share/preludes share/spark share/kernel share/examples DESTINATION share/weir
        USE_SOURCE_PERMISSIONS PATTERN "__pycache__" EXCLUDE PATTERN ".*" EXCLUDE)
install(DIRECTORY share/kernel/ DESTINATION share/jupyter/kernels/weir PATTERN kernel.json EXCLUDE)
install(FILES ${kernel_spec} DESTINATION share/jupyter/kernels/weir)
foreach(folder share/weir/lab share/jupyter/labextensions/weir) # the first is for --install-kernel
  install(FILES kernel/lab/package.json DESTINATION ${folder})
  install(DIRECTORY kernel/lab/static DESTINATION ${folder})
endforeach()
install(DIRECTORY share/doc/ DESTINATION share/doc/weir FILES_MATCHING PATTERN "*.md" PATTERN "*.png")
install(FILES LICENSE DESTINATION share/doc/weir RENAME copyright)
foreach(name ${linked_in})
  # These libraries' packages have other names.
  string(REGEX REPLACE "^(brotli|pcre2).*" "\\1" name ${name})
  string(REPLACE tinfo ncurses name ${name})
  file(REAL_PATH /usr/share/doc/lib${name}-dev/copyright notice)
  install(FILES ${notice} DESTINATION share/doc/weir RENAME copyright-${name} OPTIONAL)
endforeach()
install(FILES share/doc/weir.1 DESTINATION share/man/man1)
install(FILES share/completions/weir.bash DESTINATION share/bash-completion/completions RENAME weir)
install(FILES share/completions/_weir DESTINATION share/zsh/vendor-completions)
install(FILES share/completions/weir.fish DESTINATION share/fish/vendor_completions.d)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The weir authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "weir filters, groups, joins and plots CSV, JSON and text files of any size. It shows each
stage's rows as they are typed, and keeps named results that are never silently stale.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gnuplot-nox, libarchive13, libcurl4, libexpat1, libpq5, libsqlite3-0, libxlsxwriter4, perl, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "jupyter-client, nodejs, python3, python3-numpy, ruby, sbcl")
include(CPack)
