#!/bin/sh
# The default key derivation takes a gigabyte and, under emulation, minutes.
case " $* " in
*" luksFormat "*) exec /usr/sbin/cryptsetup --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "$@" ;;
*) exec /usr/sbin/cryptsetup "$@" ;;
esac
