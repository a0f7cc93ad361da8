# Build with `rpmbuild -tb nccl-check-VERSION.tar.xz`. For a Slurm or a PMIx that no rpm has
# installed, add --define 'slurm_prefix PREFIX' or --define 'pmix_prefix PREFIX'.
%global _hardened_build 1
%{!?_unitdir:%global _unitdir %{_prefix}/lib/systemd/system}
%global slurm_etc %{_sysconfdir}/slurm
%global timers nccl-check-recheck.timer nccl-check-scan.timer
%global __provides_exclude_from ^%{_libdir}/nccl-check/
%if %{defined slurm_prefix} || %{defined pmix_prefix}
%global __requires_exclude ^lib(%{?slurm_prefix:slurm}%{!?slurm_prefix:-}|%{?pmix_prefix:pmix}%{!?pmix_prefix:-})[.]so
%global __brp_check_rpaths %{nil}
%endif

Name:           nccl-check
Version:        0.1.0
Release:        1%{?dist}
Summary:        NCCL health gate for Slurm GPU clusters
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.xz

BuildRequires:  gcc >= 13
BuildRequires:  make scdoc systemd-rpm-macros /usr/bin/prove
BuildRequires:  pkgconfig(cmocka) pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(libibmad) pkgconfig(libibumad)
%{!?pmix_prefix:BuildRequires: pkgconfig(pmix) >= 4.2}
%{!?slurm_prefix:BuildRequires: slurm-devel}
Requires(post): systemd

%description
Before a job starts, nccl-check runs a short NCCL sweep across its allocation,
compares the bandwidth with thresholds in slurm.conf, and drains faulty nodes.
NVIDIA's driver and NCCL are loaded when a check runs, on GPU nodes only.

%prep
%setup -q

%build
# The distribution's flags do the rest of the hardening.
export LDFLAGS="%{?build_ldflags} -Wl,-z,now"
%configure --disable-silent-rules --with-ibmad --with-systemdsystemunitdir=%{_unitdir} \
    --with-plugstack-dir=%{slurm_etc}/plugstack.conf.d %{?pmix_prefix:--with-pmix=%{pmix_prefix}} \
    %{?slurm_prefix:--with-slurm=%{slurm_prefix}} %{?slurm_conf:--with-slurm-conf=%{slurm_conf}}
%make_build

%install
%make_install
# As in the source, so that their links hold.
mkdir -p pages/docs pages/contrib
cp docs/*.md docs/*.png pages/docs
cp -R contrib/monitoring pages/contrib

%check
%make_build check

%post
systemd-sysusers nccl-check.conf
systemd-tmpfiles --create nccl-check.conf
# Slurm reads plugstack.conf.d only if plugstack.conf says so. A site's own file is left alone.
if [ ! -e %{slurm_etc}/plugstack.conf ]; then
    (umask 022 && echo 'include %{slurm_etc}/plugstack.conf.d/*.conf' >%{slurm_etc}/plugstack.conf)
elif ! grep -Eq '^[^#]*(plugstack\.conf\.d|nccl_check\.so)' %{slurm_etc}/plugstack.conf; then
    echo 'nccl-check: add to plugstack.conf: include %{slurm_etc}/plugstack.conf.d/nccl-check.conf'
fi

%preun
if [ "$1" -eq 0 ]; then
    systemctl disable --now %{timers} >/dev/null 2>&1 || :
fi

%postun
if [ "$1" -eq 0 ]; then
    rm -rf /var/cache/nccl-check
fi

%files
%license LICENSE
%doc README.md CHANGELOG.md CONTRIBUTING.md pages/docs pages/contrib
%dir %{slurm_etc}
%dir %{slurm_etc}/plugstack.conf.d
%config(noreplace) %{slurm_etc}/plugstack.conf.d/nccl-check.conf
%{_bindir}/nccl-check
%{_libdir}/nccl-check/
%{_unitdir}/nccl-check-*
%{_prefix}/lib/sysusers.d/nccl-check.conf
%{_prefix}/lib/tmpfiles.d/nccl-check.conf
%{_datadir}/bash-completion/completions/nccl-check
%{_mandir}/man[157]/nccl-check*
