cmake_minimum_required(VERSION 3.25)
project(SluicePlugin LANGUAGES CXX)

find_package(Sluice REQUIRED)

sluice_add_module(check_luhn SOURCES check_luhn.cpp SUMMARY "Checks the check digits of card numbers.")

# The other examples of docs/guides/writing-processors.md and writing-connectors.md. Each file is a whole plugin.
foreach(name IN ITEMS add_number count_up count_words dictionary put_by_uuid put_lines)
  sluice_add_module(${name} SOURCES ${name}.cpp)
endforeach()
