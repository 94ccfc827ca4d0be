pkg_check_modules(RNP IMPORTED_TARGET librnp>=0.16.1)

sluice_module(LOADABLE
  SUMMARY "Encrypts, decrypts, signs and verifies content with OpenPGP."
  LIBRARIES PkgConfig::RNP BZip2::BZip2 ZLIB::ZLIB
  NEEDS librnp-dev
  TYPES DecryptContentPGP EncryptContentPGP SignContentPGP StandardPGPPrivateKeyService StandardPGPPublicKeyService
        VerifyContentPGP)
