// CUPTI, loaded at run time.
#pragma once

#include <cupti.h>

#include "agent/cupti/versions.h"

namespace coldtrace::agent::cupti {

struct Library {
  void* handle;
  bool is_programs_own;  // It was loaded before we looked, so COLDTRACE_CUPTI has no effect.
  VersionTraits traits;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiFinalize) finalize;
  decltype(&cuptiActivityDisable) disable_activity;
  decltype(&cuptiActivityGetAttribute) get_attribute;
  decltype(&cuptiEnableCallback) enable_callback;
  decltype(&cuptiGetCallbackName) callback_name;
  decltype(&cuptiGetResultString) result_string;
  decltype(&cuptiGetTimestamp) timestamp;
  decltype(&cuptiSetThreadIdType) set_thread_id_type;
  decltype(&cuptiActivitySetAttribute) set_attribute;
  decltype(&cuptiActivityRegisterCallbacks) register_buffers;
  decltype(&cuptiActivityEnable) enable_activity;
  decltype(&cuptiActivityGetNextRecord) next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped_records;
  decltype(&cuptiActivityFlushAll) flush_all;
};

inline Library library;

// Fills in `library`. Returns what went wrong, if anything.
std::optional<Reason> load_library();

// For a problem that another CUPTI mends. Notes who loads this one, since the advice depends on that.
Reason advise_other_copy(Reason problem);

// Why CUPTI could hang on these GPUs, if it could. Only for after cuInit has returned.
std::optional<Reason> known_hang();

}  // namespace coldtrace::agent::cupti
