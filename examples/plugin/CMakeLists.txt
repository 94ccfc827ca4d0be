cmake_minimum_required(VERSION 3.25)
project(SluicePlugin LANGUAGES CXX)

find_package(Sluice REQUIRED)

sluice_add_module(check_luhn SOURCES check_luhn.cpp SUMMARY "Checks the check digits of card numbers.")
