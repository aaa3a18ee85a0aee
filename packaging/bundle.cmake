# The portable build: every library but glibc is linked in. It gives the targets the names that they
# have when the system's libraries are used.
set(triple ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
include_directories(SYSTEM ${WEIR_BUNDLE}/usr/include ${WEIR_BUNDLE}/usr/include/${triple})
add_compile_definitions(FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL SIMDJSON_THREADS_ENABLED=1)
add_link_options(-static-libstdc++ -static-libgcc)

# Debian has no archive of this one.
add_library(bundle STATIC ${WEIR_BUNDLE}/src/simdjson/src/simdjson.cpp)
target_include_directories(bundle PRIVATE ${WEIR_BUNDLE}/src/simdjson/src
                                          ${WEIR_BUNDLE}/src/simdjson/include)
target_compile_options(bundle PRIVATE -w)
foreach(name yaml-cpp re2 cares ldns psl idn2 unistring nghttp2 sqlite3 hiredis seccomp ssl crypto
             brotlidec brotlicommon zstd lzma bz2 minizip z)
  find_library(archive_${name} NAMES lib${name}.a lib${name}_static.a REQUIRED NO_DEFAULT_PATH
               PATHS ${WEIR_BUNDLE}/usr/lib/${triple})
  target_link_libraries(bundle PUBLIC ${archive_${name}})
endforeach()
add_library(newer_glibc OBJECT ${CMAKE_CURRENT_LIST_DIR}/newer_glibc.cpp)
target_link_libraries(bundle INTERFACE $<TARGET_OBJECTS:newer_glibc>)
add_dependencies(bundle newer_glibc)

foreach(name Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto OpenSSL::SSL
             simdjson::simdjson spdlog::spdlog yaml-cpp doctest::doctest PkgConfig::re2
             PkgConfig::codings PkgConfig::cares PkgConfig::idn2 PkgConfig::ldns PkgConfig::psl
             PkgConfig::nghttp2 PkgConfig::seccomp PkgConfig::sqlite PkgConfig::minizip
             PkgConfig::hiredis BZip2::BZip2)
  add_library(${name} INTERFACE IMPORTED)
  target_link_libraries(${name} INTERFACE bundle)
endforeach()

# Inlining across folders saves a small request up to a tenth of its CPU. It makes each link slow,
# so the everyday build does without, and so does a cross build, which links the unit tests too.
if(NOT CMAKE_CROSSCOMPILING)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
endif()

# scripts/package builds twice: once to count which paths traffic takes, and once to favour them.
if(WEIR_PROFILE STREQUAL generate)
  add_compile_options(-fprofile-generate)
  add_link_options(-fprofile-generate)
elseif(WEIR_PROFILE STREQUAL use)
  # Threads race on the counts, and what the traffic never ran must not be taken for rare.
  add_compile_options(-fprofile-use -fprofile-correction -fprofile-partial-training
                      -Wno-missing-profile)
  # With a profile, g++ would put `rep movs` in the place of glibc's much faster memcpy.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-mstringop-strategy=libcall)
  endif()
endif()
