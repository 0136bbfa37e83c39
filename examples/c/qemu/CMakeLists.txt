# Programs for QEMU's boards. KEYS is the directory with the files of `pqair pki export`.
cmake_minimum_required(VERSION 3.20)
include(board.cmake)
project(sensor C)

set(KEYS "" CACHE PATH "The device's keys")
set(GATEWAY_PORT 5683 CACHE STRING "The gateway's UDP port on the host")
option(CHECK "The sensor checks its settings, sizes and key first, for more flash" OFF)
find_package(pqair 0.1 REQUIRED)

function(add_program name)
  add_executable(${name} board.c ${ARGN})
  target_include_directories(${name} PRIVATE "${CMAKE_BINARY_DIR}")
  target_compile_options(${name} PRIVATE ${cpu} -Os -ffunction-sections -Wall -Wextra -Werror)
  target_link_options(${name} PRIVATE ${cpu} -nostartfiles ${link})
  target_link_libraries(${name} pqair::pqair)
endfunction()

add_program(pair pair.c)
if(NOT ethernet)
  return()
endif()

foreach(file certificate.der secret-key.bin gateway.der)
  file(READ "${KEYS}/${file}" digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(WRITE "${CMAKE_BINARY_DIR}/${file}.inc" "${bytes}\n")
endforeach()

list(POP_FRONT ethernet driver)
add_program(sensor main.c udp.c ${driver})
target_compile_definitions(sensor PRIVATE GATEWAY_PORT=${GATEWAY_PORT} CHECK=$<BOOL:${CHECK}> ${ethernet})

# The modem and the flash are those of mps2-an386.
if(PQAIR_VARIANT MATCHES "^cortex-m4-")
  string(TIMESTAMP now "%s" UTC)
  add_program(mqtt-sensor mqtt.c modem.c)
  target_compile_definitions(mqtt-sensor PRIVATE BUILD_TIME=${now})

  set(RENEWING "" CACHE STRING "For renewing-sensor: any of SIGNS and HANDSHAKE_ONLY")
  add_program(renewing-sensor renewing.c flash.c udp.c ${driver})
  target_compile_definitions(renewing-sensor PRIVATE
    GATEWAY_PORT=${GATEWAY_PORT} BUILD_TIME=${now} ${ethernet} ${RENEWING})
endif()
