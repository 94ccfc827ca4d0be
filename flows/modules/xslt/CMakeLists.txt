pkg_check_modules(EXSLT IMPORTED_TARGET libexslt)

sluice_module(LOADABLE
  SUMMARY "Transforms XML with XSLT."
  LIBRARIES PkgConfig::EXSLT LibXml2::LibXml2
  NEEDS libxslt1-dev
  TYPES TransformXml)
