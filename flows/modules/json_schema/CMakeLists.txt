# valijson is only headers.
find_path(VALIJSON_INCLUDE_DIR valijson/validator.hpp)
if(VALIJSON_INCLUDE_DIR)
  add_library(Valijson::headers INTERFACE IMPORTED)
  target_include_directories(Valijson::headers INTERFACE ${VALIJSON_INCLUDE_DIR})
  target_compile_definitions(Valijson::headers INTERFACE VALIJSON_USE_EXCEPTIONS=1)
endif()

sluice_module(LOADABLE
  SUMMARY "Validates JSON against a JSON Schema."
  LIBRARIES Valijson::headers
  NEEDS libvalijson-dev
  TYPES StandardJsonSchemaRegistry ValidateJson)
