AC_PREREQ([2.69])
AC_INIT([nccl-check], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([policy/plan/planner.c])
AM_INIT_AUTOMAKE([foreign subdir-objects no-dist-gzip dist-xz tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC([gcc-16 gcc])
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#if __GNUC__ < 13
#error
#endif]])], [], [AC_MSG_ERROR([$CC is not GCC 13 or later: give one with CC=])])
# GCC 13 knows C23 only by its draft name.
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#if __GNUC__ < 14
#error
#endif]])], [C_STANDARD=-std=c23], [C_STANDARD=-std=c2x])
AC_SUBST([C_STANDARD])
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

# PATH_OPTION(NAME, ARGUMENT, HELP) declares --with-NAME, which takes an absolute path.
AC_DEFUN([PATH_OPTION], [AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=$2], [$3])],
    [AS_CASE([$withval], [/*], [], [AC_MSG_ERROR([--with-$1=$withval: give an absolute path])])])])

PATH_OPTION([slurm], [PREFIX], [where Slurm is installed])
PATH_OPTION([slurm-conf], [FILE], [the slurm.conf to read when SLURM_CONF is not set])
PATH_OPTION([pmix], [PREFIX], [where OpenPMIx is installed])
PATH_OPTION([plugstack-dir], [DIR], [install a file there that loads the plugin])
PATH_OPTION([systemdsystemunitdir], [DIR], [where units go (PREFIX/lib/systemd/system)])
AC_ARG_WITH([ibmad],
    [AS_HELP_STRING([--with-ibmad], [discover InfiniBand switches (if libibmad is installed)])])
AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan, for testing])])

# FIND_LIBDIR(PREFIX, FILE) sets found_libdir, so that the system's copy is never taken instead.
AC_DEFUN([FIND_LIBDIR], [found_libdir=
    for directory in "$1/lib64" "$1/lib" "$1/lib/`$CC -print-multiarch 2>/dev/null`"; do
        test -f "$directory/$2" && found_libdir=$directory && break
    done
    AS_IF([test -z "$found_libdir"], [AC_MSG_ERROR([there is no $2 in $1/lib64 or $1/lib])])])

# The gate's programs start with an empty environment, so a prefix needs a run path.
slurm_conf=/etc/slurm/slurm.conf srun=srun
AS_CASE([$with_slurm], [""|/usr|/usr/], [],
    [FIND_LIBDIR([$with_slurm], [libslurm.so])
     AS_IF([test ! -f "$with_slurm/include/slurm/spank.h"],
         [AC_MSG_ERROR([there is no slurm/spank.h in $with_slurm/include])])
     SLURM_CFLAGS="-isystem $with_slurm/include"
     SLURM_LIBS="-L$found_libdir -Wl,-rpath,$found_libdir"
     slurm_conf="$with_slurm/etc/slurm.conf" srun="$with_slurm/bin/srun"])
slurm_conf=${with_slurm_conf:-$slurm_conf}
AS_CASE([$with_pmix], [""|/usr|/usr/], [],
    [FIND_LIBDIR([$with_pmix], [pkgconfig/pmix.pc])
     export PKG_CONFIG_PATH="$found_libdir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
     pmix_run_path="-Wl,-rpath,$found_libdir"])

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([make check needs cmocka])])
AS_IF([test "$with_ibmad" != no],
    [PKG_CHECK_MODULES([IBMAD], [libibmad libibumad >= 3.1], [IBMAD_CFLAGS="$IBMAD_CFLAGS -DHAVE_IBMAD"],
        [AS_IF([test "$with_ibmad" = yes], [AC_MSG_ERROR([--with-ibmad: $IBMAD_PKG_ERRORS])])
         AC_MSG_WARN([without libibmad, no InfiniBand switch is discovered])])])
PMIX_LIBS="$pmix_run_path $PMIX_LIBS"
# Our warnings are not for other people's headers.
PMIX_CFLAGS=`echo " $PMIX_CFLAGS" | sed 's/ -I/ -isystem /g'`

SLURM_LIBS="$SLURM_LIBS -lslurm"
saved_cppflags=$CPPFLAGS saved_libs=$LIBS
CPPFLAGS="$CPPFLAGS $SLURM_CFLAGS" LIBS="$LIBS $SLURM_LIBS"
AC_CHECK_HEADER([slurm/spank.h], [],
    [AC_MSG_ERROR([Slurm's headers are missing: install them, or give --with-slurm])])
AC_CHECK_FUNC([slurm_forward_data], [],
    [AC_MSG_ERROR([this libslurm does not export slurm_forward_data, which carries our messages])])
CPPFLAGS=$saved_cppflags LIBS=$saved_libs

# Slurm's programs cannot load a plugin that was built with ASan.
AS_IF([test "$enable_sanitizers" = yes],
    [PLUGIN_SANITIZERS="-fsanitize=undefined -fno-sanitize-recover=all"
     SANITIZERS="-fsanitize=address $PLUGIN_SANITIZERS"])

AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])
AS_IF([test -z "$SCDOC"], [AC_MSG_WARN([without scdoc, no man page is installed])])
AM_CONDITIONAL([HAVE_SCDOC], [test -n "$SCDOC"])
AM_CONDITIONAL([HAVE_PLUGSTACK_DIR], [test -n "$with_plugstack_dir"])

AC_SUBST([plugstackdir], [$with_plugstack_dir])
AC_SUBST([unitdir], [${with_systemdsystemunitdir:-'${prefix}/lib/systemd/system'}])
AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_LIBS])
AC_SUBST([SANITIZERS])
AC_SUBST([PLUGIN_SANITIZERS])
AC_SUBST([slurm_conf])
AC_SUBST([srun])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
