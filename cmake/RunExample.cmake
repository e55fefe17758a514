# Runs PROGRAM for a twentieth of an epoch in an empty FOLDER, with any further ARGUMENTS. It must succeed, and print
# something like EXPECTED.
file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
execute_process(COMMAND ${PROGRAM} 0.05 ${ARGUMENTS} WORKING_DIRECTORY ${FOLDER} OUTPUT_VARIABLE output
                COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${FOLDER})
if(NOT output MATCHES "${EXPECTED}")
  message(FATAL_ERROR "Expected output like\n${EXPECTED}\nbut got\n${output}")
endif()
