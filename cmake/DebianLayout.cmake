# Run by cpack on the files that it is about to pack, to give them Debian's form.

set(share ${CPACK_TEMPORARY_DIRECTORY}/program/usr/share)
if(EXISTS ${share}/man)
  execute_process(COMMAND gzip -9 --no-name ${share}/man/man1/pt2c.1 COMMAND_ERROR_IS_FATAL ANY)
  # Debian's zsh reads site-functions only below /usr/local.
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
