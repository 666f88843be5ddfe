cmake_minimum_required(VERSION 3.22)
project(weir VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "A REPL, Jupyter kernel and command line for exploring data")

option(WEIR_TESTS "Build the tests" OFF)
option(WEIR_WERROR "Take warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers -ffp-contract=off)
add_link_options(LINKER:--as-needed)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-mpopcnt) # wider instructions are chosen at run time
endif()
if(WEIR_WERROR)
  add_compile_options(-Werror)
endif()
if(WEIR_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CORE REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(KERNEL REQUIRED IMPORTED_TARGET libsodium libzmq)

# Loading these would take most of the time of a small spell, so they are linked in if they can be.
set(core_libraries brotlidec brotlicommon bz2 hiredis jansson lz4 lzma md pcre2-8 snappy utf8proc xxhash zstd)
set(linked_in ${core_libraries} bsd edit tinfo)
foreach(name ${linked_in})
  find_library(${name}_library NAMES lib${name}.a ${name} REQUIRED)
endforeach()
foreach(name ${core_libraries})
  list(APPEND small_libraries ${${name}_library})
endforeach()
list(APPEND small_libraries -l:libstdc++.a -static-libgcc) # for snappy

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.c)
add_library(weir-core STATIC ${core_sources})
target_include_directories(weir-core PUBLIC core)
target_link_libraries(weir-core PUBLIC PkgConfig::CORE ${small_libraries} Threads::Threads m)
pkg_get_variable(libpq_headers libpq includedir)
file(GLOB postgres_sources CONFIGURE_DEPENDS core/io/database/postgres/*.c)
set_property(SOURCE ${postgres_sources} PROPERTY INCLUDE_DIRECTORIES ${libpq_headers})
set_property(SOURCE core/session/version.c core/format/parquet/write/footer.c
             PROPERTY COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")

file(GLOB repl_sources CONFIGURE_DEPENDS repl/*.c)
add_executable(weir ${repl_sources})
# libc comes before libbsd, which has its own versions of some of libc's functions.
target_link_libraries(weir PRIVATE weir-core ${edit_library} ${tinfo_library} c ${bsd_library})

file(GLOB kernel_sources CONFIGURE_DEPENDS kernel/*.c)
add_executable(weir-kernel ${kernel_sources})
target_link_libraries(weir-kernel PRIVATE weir-core PkgConfig::KERNEL)

# The programs find their data from where they are: in share/ beside them, or in ../share/weir.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/share ${PROJECT_BINARY_DIR}/share SYMBOLIC)

include(share/package.cmake)

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
