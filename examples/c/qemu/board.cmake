# The QEMU board that has the core of PQAIR_VARIANT: its compiler, `cpu` and `link` options, and
# its `ethernet` driver, if it has one.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(PQAIR_VARIANT cortex-m4-hard CACHE STRING "The library, which also chooses the board")

macro(arm_board core flash_start ram_start ram_len)
  set(CMAKE_C_COMPILER arm-none-eabi-gcc)
  set(cpu -mcpu=${core} -mthumb)
  if(PQAIR_VARIANT MATCHES "-hard$")
    list(APPEND cpu -mfloat-abi=hard)
  endif()
  # The library's objects say that the stack holds no code and gcc's do not, of which ld would warn.
  set(link --specs=nano.specs LINKER:-z,noexecstack "-T${CMAKE_CURRENT_LIST_DIR}/board.ld"
    "LINKER:--defsym=flash_start=${flash_start},--defsym=ram_start=${ram_start},--defsym=ram_len=${ram_len}")
endmacro()

if(PQAIR_VARIANT MATCHES "^cortex-m4-") # mps2-an386
  arm_board(cortex-m4 0 0x20000000 64K)
  set(ethernet lan9118.c ETHERNET=0x40200000)
elseif(PQAIR_VARIANT MATCHES "^cortex-m33-") # mps2-an505
  arm_board(cortex-m33 0x10000000 0x38000000 64K)
  set(ethernet lan9118.c ETHERNET=0x42000000)
elseif(PQAIR_VARIANT STREQUAL "cortex-m0plus") # microbit
  arm_board(cortex-m0plus 0 0x20000000 16K)
elseif(PQAIR_VARIANT STREQUAL "rv32imc") # virt
  set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
  set(cpu -march=rv32imc -misa-spec=2.2 -mabi=ilp32 --specs=picolibc.specs)
  set(link "-T${CMAKE_CURRENT_LIST_DIR}/virt.ld")
  set(ethernet virtio.c ETHERNET=0x10001000)
else()
  message(FATAL_ERROR "no board has the core of PQAIR_VARIANT=${PQAIR_VARIANT}")
endif()
