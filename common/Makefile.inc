noinst_LIBRARIES += libcommon.a

libcommon_a_SOURCES = \
	common/alloc.c common/alloc.h \
	common/clock.c common/clock.h \
	common/error.c common/error.h \
	common/file.c common/file.h \
	common/framing.c common/framing.h \
	common/gpu_devices.c common/gpu_devices.h \
	common/json.c common/json.h \
	common/log.c common/log.h \
	common/name_index.c common/name_index.h \
	common/run_as_user.c common/run_as_user.h \
	common/schema.h \
	common/schema_decode.c \
	common/schema_encode.c \
	common/schema_field.h \
	common/schema_memory.c \
	common/statistics.c common/statistics.h \
	common/string_list.c common/string_list.h \
	common/string_util.c common/string_util.h \
	common/subprocess.c common/subprocess.h \
	common/suggestion.c common/suggestion.h \
	common/sysfs.c common/sysfs.h
