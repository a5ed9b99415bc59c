// Holds GPU code for programs/starts_cold.cc, which opens it late.
extern "C" const char* plugin_code() {
  return ".version 7.0 .target sm_75 .address_size 64 .visible .entry plugged(.param .u64 a) { ret; } "
         "// " BUILD;
}
