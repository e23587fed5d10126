# shellcheck shell=bash
# Downloads the launcher, verifies its digest and executes it. A job's image has only bash and coreutils for that.
# Arguments: LAUNCHER_PATH 'DIGEST...' TIMEOUT_SECONDS EXIT_CODE SOURCE..., where a source is SECONDS@HOST/PORT.
# Comment lines and indentation are removed before this goes into a pod. Names that start with STANDALONE_ are reserved,
# so no assignment changes a variable of the job.
trap 'exit 143' TERM
SECONDS=0
while ((SECONDS < $3)); do
  for STANDALONE_SOURCE in "${@:5}"; do
    # bash cannot set a timeout on a name lookup or a connection, so each attempt is a process of its own.
    # shellcheck disable=SC2016
    timeout "${STANDALONE_SOURCE%@*}" "$BASH" -c 'exec 3<>"/dev/tcp/$0" &&
      printf "GET /v1/launchers/%s HTTP/1.1\r\nHost: launcher\r\nConnection: close\r\n\r\n" "$(uname -m)" >&3 &&
      while read -r -u 3 && ((${#REPLY} > 1)); do :; done && exec head -c 67108864 <&3' "${STANDALONE_SOURCE#*@}" >"$1" 2>/dev/null &&
      [[ " $2 " == *" $(sha256sum <"$1" | cut -c -64) "* ]] && chmod +x "$1" && exec "$1" run
  done
  sleep 1
done
# After a rollback, 0.1.0 relaunches a driver only if its log has Spark's phrase for an unresponsive Master.
echo "Error: cannot download this pod's launcher for $(uname -m) from ${STANDALONE_SOURCE#*@} within $3 s." \
  "All masters are unresponsive or of another version" >&2
exit "$4"
