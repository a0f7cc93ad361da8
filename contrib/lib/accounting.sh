# shellcheck shell=bash
# MariaDB and slurmdbd for contrib/cluster --accounting. Both run in the controller's namespaces.
DATABASE_SOCKET=/run/mysqld/mysqld.sock

print_accounting_settings() {
    cat <<-END
		AccountingStorageType=accounting_storage/slurmdbd
		AccountingStorageHost=controller
		AccountingStorageEnforce=associations,limits,qos
		AccountingStoreFlags=job_comment
	END
    [ -z "$CLUSTER_GRES" ] || echo AccountingStorageTRES=gres/gpu
}

# The data is in memory and is discarded with the cluster, so durability is off.
start_database() {
    local directory=$CLUSTER_ROOT/database
    local options=(--no-defaults --datadir="$directory" --user=root --innodb-log-file-size=16M
        --innodb-buffer-pool-size=64M --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0
        --innodb-use-native-aio=0 --loose-innodb-snapshot-isolation=0)
    mkdir -p "$directory" "${DATABASE_SOCKET%/*}"
    mariadb-install-db "${options[@]}" --skip-test-db --skip-name-resolve || return
    setsid --fork mariadbd "${options[@]}" --skip-networking --socket="$DATABASE_SOCKET" \
        --log-error="$directory/log"
    wait_until 30 test -S "$DATABASE_SOCKET" || return
    # slurmdbd would create the database and reconnect, after which libmariadb 11.8.9 refuses every result.
    mariadb --no-defaults --socket="$DATABASE_SOCKET" --execute='CREATE DATABASE slurm_acct_db'
}

is_slurmdbd_ready() {
    [ -n "$(ss -Hltn 'sport = 6819')" ]
}

start_slurmdbd() {
    install -m 600 /dev/stdin "${SLURM_CONF%/*}/slurmdbd.conf" <<-END
		DbdHost=controller
		SlurmUser=root
		PidFile=$CLUSTER_ROOT/database/slurmdbd.pid
		LogFile=$CLUSTER_ROOT/log/slurmdbd
		StorageType=accounting_storage/mysql
		StorageHost=localhost
		StorageUser=root
	END
    slurmdbd && wait_until 30 is_slurmdbd_ready
}

start_accounting() {
    start_database && start_slurmdbd &&
        sacctmgr -i add cluster test &&
        sacctmgr -i add account users,health &&
        sacctmgr -i add user tester Account=users &&
        sacctmgr -i add user checker Account=health
}
