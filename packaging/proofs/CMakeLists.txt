# A stranger's project. `cargo xtask package --verify` copies it out of the checkout, with
# examples-c as examples/, and builds it against an SDK or, given AMBIT_GIT_URL, from source.
cmake_minimum_required(VERSION 3.21)
project(proofs LANGUAGES C)

if(AMBIT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ambit GIT_REPOSITORY "${AMBIT_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(ambit)
else()
  find_package(ambit REQUIRED)
endif()

set(CMAKE_C_STANDARD 99)
if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Werror -ffp-contract=off)
  link_libraries(m)
endif()
if(EMSCRIPTEN)
  add_link_options(-sALLOW_MEMORY_GROWTH -sEXIT_RUNTIME)
endif()

function(proof name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()
proof(server_shared examples/server.c ambit::ambit)
proof(server_static examples/server.c ambit::static)
proof(determinism determinism.c ambit::ambit)
proof(panic panic.c ambit::ambit)

if(WIN32)
  add_custom_command(TARGET server_shared POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_RUNTIME_DLLS:server_shared> $<TARGET_FILE_DIR:server_shared>)
endif()
if(WIN32 AND CMAKE_CROSSCOMPILING)
  add_custom_target(wine_support ALL
    ${CMAKE_C_COMPILER} -shared "${PROJECT_SOURCE_DIR}/bcryptprimitives.def" -o bcryptprimitives.dll)
endif()
