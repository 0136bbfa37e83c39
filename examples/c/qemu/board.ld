/* For the Arm boards. board.cmake defines where their memory is. */
MEMORY {
  FLASH (rx) : ORIGIN = flash_start, LENGTH = 256K
  RAM (rw) : ORIGIN = ram_start, LENGTH = ram_len
}
ENTRY(reset)

SECTIONS {
  .text : {
    LONG(stack_end)
    KEEP(*(.vectors))
    *(.text .text.* .rodata .rodata.*)
    /* P-256 reaches its constants with short offsets, so these stay together. */
    *(.p256-cortex-m4)
    . = ALIGN(4);
  } > FLASH
  .data : { data_start = .; *(.data .data.*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  .bss : { *(.bss .bss.*) . = ALIGN(4); bss_end = .; } > RAM
  data_image = LOADADDR(.data);
  stack_end = ORIGIN(RAM) + LENGTH(RAM);
  /DISCARD/ : { *(.ARM.exidx*) }
}
