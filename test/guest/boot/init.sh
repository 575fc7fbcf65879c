#!/bin/bash
# The guest's first process: it runs the tests, reports their exit code and stops the guest.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin DM_DISABLE_UDEV=1
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
hostname guest
echo 127.0.0.1 localhost guest >/etc/hosts
mkdir -p /run/lock /run/udev/data
mapfile -d '' arguments </guest/arguments
env "${arguments[@]}"
echo "guest exit code: $?"
# A reset is immediate, which a power-off is not, and QEMU ends on either.
echo b >/proc/sysrq-trigger
