# The lock on NimBLE's Linux host. NIMBLE is a tree of Apache NimBLE 1.3.
cmake_minimum_required(VERSION 3.20)
project(nimble-peripheral C CXX)
set(NIMBLE "" CACHE PATH "NimBLE's sources")
if(NOT EXISTS "${NIMBLE}/porting/npl/linux")
  message(FATAL_ERROR "set NIMBLE to the root of NimBLE's sources")
endif()
find_package(pqair 0.1 REQUIRED)

set(parts nimble nimble/host nimble/host/util nimble/host/store/ram nimble/host/services/gap
  nimble/host/services/gatt nimble/transport/socket porting/nimble porting/npl/linux ext/tinycrypt)
add_library(nimble STATIC)
foreach(part ${parts})
  file(GLOB sources "${NIMBLE}/${part}/src/*.c" "${NIMBLE}/${part}/src/*.cc")
  # Only a controller needs these.
  list(FILTER sources EXCLUDE REGEX "hal_timer|os_cputime")
  target_sources(nimble PRIVATE ${sources})
  target_include_directories(nimble SYSTEM PUBLIC "${NIMBLE}/${part}/include")
endforeach()
target_include_directories(nimble SYSTEM PUBLIC "${NIMBLE}/porting/examples/linux/include")
target_compile_options(nimble PRIVATE -w)
target_link_libraries(nimble PUBLIC rt pthread)

# The socket drops what it has no buffer for, and a virtual controller is far quicker than a radio.
set(settings BLE_SOCK_USE_TCP=1 BLE_SOCK_USE_LINUX_BLUE=0 BLE_ACL_BUF_COUNT=128 BLE_HCI_EVT_HI_BUF_COUNT=256
  BLE_ATT_PREFERRED_MTU=517 BLE_L2CAP_COC_MAX_NUM=1 MSYS_1_BLOCK_COUNT=32 LOG_LEVEL=255)
list(TRANSFORM settings PREPEND MYNEWT_VAL_)
target_compile_definitions(nimble PUBLIC _GNU_SOURCE ${settings})

add_executable(nimble-peripheral main.c desktop.c)
target_compile_options(nimble-peripheral PRIVATE -Wall -Wextra -Werror)
target_link_libraries(nimble-peripheral pqair::nimble nimble)
