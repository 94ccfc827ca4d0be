# Builds the JVM worker into sluice-modules/script/jvm/, as the target sluice_jvm_worker. Without a JDK or Maven there is
# no such target.
option(SLUICE_JVM_WORKER "Build the worker that runs NiFi's scripts and Java components" ON)

set(output ${SLUICE_WORKER_BUILD_DIR}/jvm)

# Sets `result` to the folder of the first JDK of version 21 or later, or to nothing, and `result`_version.
function(sluice_find_jdk result)
  set(candidates $ENV{JAVA_HOME})
  find_program(javac_on_path javac NO_CACHE)
  if(javac_on_path)
    file(REAL_PATH ${javac_on_path} javac)
    cmake_path(GET javac PARENT_PATH bin)
    cmake_path(GET bin PARENT_PATH home)
    list(APPEND candidates ${home})
  endif()
  file(GLOB installed /usr/lib/jvm/*)
  foreach(home IN LISTS candidates installed)
    if(EXISTS ${home}/bin/javac AND EXISTS ${home}/release)
      file(STRINGS ${home}/release version REGEX "^JAVA_VERSION=")
      if(version MATCHES "\"([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 21)
        set(${result} ${home} PARENT_SCOPE)
        set(${result}_version ${CMAKE_MATCH_1} PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
  set(${result} "" PARENT_SCOPE)
endfunction()

sluice_find_jdk(jdk)
find_program(mvn mvn NO_CACHE)
if(NOT SLUICE_JVM_WORKER)
  set(reason "SLUICE_JVM_WORKER is off")
elseif(NOT jdk)
  set(reason "it needs a JDK of version 21 or later, in JAVA_HOME, on PATH or in /usr/lib/jvm")
elseif(NOT mvn)
  set(reason "it needs Maven (mvn)")
endif()
if(reason)
  message(NOTICE "The JVM worker, which runs NiFi's scripts and NARs, is left out: ${reason}")
  file(REMOVE_RECURSE ${output})
  return()
endif()

# Maven's own JVM runs for seconds, which is too short for the optimizing compiler to pay.
set(maven ${CMAKE_COMMAND} -E env JAVA_HOME=${jdk}
  "MAVEN_OPTS=$ENV{MAVEN_OPTS} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --enable-native-access=ALL-UNNAMED \
-Dsun.misc.unsafe.memory.access=allow"
  ${mvn} --batch-mode --quiet --file ${CMAKE_CURRENT_SOURCE_DIR}/pom.xml
  -Dsluice.work=${CMAKE_CURRENT_BINARY_DIR}/maven -Dsluice.output=${output})
if(SLUICE_WARNINGS_AS_ERRORS)
  list(APPEND maven -Dmaven.compiler.failOnWarning=true)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(OUTPUT libraries.stamp DEPENDS pom.xml VERBATIM COMMENT "Copying the JVM worker's libraries"
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${output}/lib
  COMMAND ${maven} dependency:copy-dependencies
  COMMAND ${CMAKE_COMMAND} -E touch libraries.stamp)
add_custom_command(OUTPUT ${output}/sluice-worker.jar DEPENDS ${sources} libraries.stamp VERBATIM
  COMMENT "Building the JVM worker"
  COMMAND ${CMAKE_COMMAND} -E rm -rf maven ${output}/sluice-worker.jar
  COMMAND ${maven} compile jar:jar)
configure_file(options ${output}/options COPYONLY)
add_custom_target(sluice_jvm_worker ALL DEPENDS ${output}/sluice-worker.jar)
set(complete sluice_jvm_worker)

# From version 25 on, a JVM can start from a cache of the classes that a training run has loaded and linked. Any other
# release than the one that made the cache ignores it. It gets no profiles of methods, since those of a short run would
# delay the optimizing compiler.
if(jdk_version GREATER_EQUAL 25)
  set(cache ${output}/classes-${jdk_version}.aot)
  set(samples ${CMAKE_CURRENT_SOURCE_DIR}/training)
  file(GLOB sample_files ${samples}/*)
  add_custom_command(OUTPUT ${cache} DEPENDS ${output}/sluice-worker.jar options ${sample_files} VERBATIM
    COMMENT "Making the JVM worker's class cache"
    COMMAND ${jdk}/bin/java @${output}/options -XX:AOTMode=record -XX:AOTConfiguration=classes.config
      -XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-AOTRecordTraining
      -cp ${output}/sluice-worker.jar sluice.worker.Training ${samples}/Groovy ${samples}/python ${samples}/ECMAScript
      > training.log
    COMMAND ${jdk}/bin/java @${output}/options -XX:AOTMode=create -XX:AOTConfiguration=classes.config -XX:AOTCache=${cache}
      -cp ${output}/sluice-worker.jar > training.log
    COMMAND ${CMAKE_COMMAND} -E rm -f classes.config)
  set(complete sluice_jvm_class_cache)
  add_custom_target(${complete} ALL DEPENDS ${cache})
  add_dependencies(${complete} sluice_jvm_worker)
endif()
if(TARGET sluice_script_module)
  add_dependencies(sluice_script_module ${complete})
endif()

if(SLUICE_INSTALL_MODULES)
  install(DIRECTORY ${output} DESTINATION ${SLUICE_WORKER_INSTALL_DIR})
endif()
