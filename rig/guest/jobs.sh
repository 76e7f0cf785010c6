#!/bin/sh
# Runs in the guest. For each line from the host, it runs that job and answers with its status.
# shellcheck disable=SC1091 # initramfs.py writes it
. /run/guest/settings
jobs=${shared:?}/.jobs
until port=$(ls /dev/vport*p1 2>/dev/null); do sleep 0.05; done
exec 3<>"$port"
echo ready >&3
while read -r job <&3; do
  # Output goes to memory first, so that a job never waits for the host.
  /bin/sh "$jobs/$job" </dev/null >"/run/guest/$job.out" 2>"/run/guest/$job.err" 3<&-
  status=$?
  /run/guest/busybox mv "/run/guest/$job.out" "/run/guest/$job.err" "$jobs" 2>/dev/null
  echo "$status" >&3
done
