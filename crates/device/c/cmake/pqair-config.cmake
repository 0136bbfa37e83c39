# find_package(pqair) gives the target pqair::pqair. PQAIR_VARIANT chooses its library.
# pqair::nimble and pqair::freertos add a port's source, which needs your include paths for that system.
get_filename_component(_pqair_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT DEFINED PQAIR_VARIANT AND NOT CMAKE_CROSSCOMPILING)
  set(PQAIR_VARIANT host)
endif()
set(_pqair_library "${_pqair_root}/lib/${PQAIR_VARIANT}/libpqair.a")
if(NOT EXISTS "${_pqair_library}")
  set(pqair_FOUND FALSE)
  set(pqair_NOT_FOUND_MESSAGE "set PQAIR_VARIANT to cortex-m4-hard, cortex-m4-soft, \
cortex-m33-hard, cortex-m33-soft, cortex-m0plus, rv32imc or host")
  return()
endif()

if(NOT TARGET pqair::pqair)
  add_library(pqair::pqair STATIC IMPORTED)
  set_target_properties(pqair::pqair PROPERTIES
    IMPORTED_LOCATION "${_pqair_library}"
    INTERFACE_INCLUDE_DIRECTORIES "${_pqair_root}/include"
    # Without this, a program holds every algorithm and protocol.
    INTERFACE_LINK_OPTIONS "LINKER:--gc-sections")
  if(PQAIR_VARIANT STREQUAL "host")
    set_target_properties(pqair::pqair PROPERTIES INTERFACE_LINK_LIBRARIES "pthread;dl;m")
  endif()
  foreach(_pqair_port nimble freertos)
    add_library(pqair::${_pqair_port} INTERFACE IMPORTED)
    set_target_properties(pqair::${_pqair_port} PROPERTIES
      INTERFACE_SOURCES "${_pqair_root}/share/pqair/ports/${_pqair_port}/pqair_${_pqair_port}.c"
      INTERFACE_INCLUDE_DIRECTORIES "${_pqair_root}/share/pqair/ports/${_pqair_port}"
      INTERFACE_LINK_LIBRARIES pqair::pqair)
  endforeach()
endif()
