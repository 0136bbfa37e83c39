# The examples for the host. qemu/, freertos/ and nimble/ are projects of their own.
cmake_minimum_required(VERSION 3.20)
project(pqair-examples C)
find_package(pqair 0.1 REQUIRED)
add_compile_options(-Wall -Wextra -Werror)

add_executable(ble-pair ble-pair/device.c ble-pair/loopback.c)
target_link_libraries(ble-pair pqair::pqair)

add_executable(lock lock.c)
target_link_libraries(lock pqair::pqair)
