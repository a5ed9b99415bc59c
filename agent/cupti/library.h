// CUPTI, loaded at run time.
#pragma once

#include <cupti.h>

namespace coldtrace::agent::cupti {

struct Library {
  void* handle;
  uint32_t version;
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

// Fills in `library`. Returns null, or what went wrong and how to mend it.
const char* load_library();

}  // namespace coldtrace::agent::cupti
