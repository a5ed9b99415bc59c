#include "proto/reasons.h"

#include "collector/report/coverage.h"
#include "tests/unit/catch.h"

namespace coldtrace {

TEST_CASE("every reason is found again by its code, and its sentence fits") {
  for (const ReasonWording& wording : kReasonWordings) {
    CAPTURE(wording.code);
    CHECK(wording.code.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos);
    const ReasonText stored = encode_reason({&wording, true, "a: b"});
    const std::optional<Reason> why = decode_reason(stored.data());
    REQUIRE(why);
    CHECK(why->wording == &wording);
    CHECK(why->has_own_cupti);
    CHECK(why->argument == "a: b");
    CHECK(std::string_view(sentence_of(*why).data()).size() < stored.size() - 1);
  }
}

TEST_CASE("a reason's argument goes into its sentence") {
  CHECK(explain_unavailable("cupti-error:CUPTI_ERROR_UNKNOWN") ==
        "CUPTI failed with CUPTI_ERROR_UNKNOWN; set COLDTRACE_CUPTI to a libcupti.so from the driver's "
        "version of CUDA");
  CHECK(explain_unavailable("cupti-error:" + std::string(5000, 'x')).size() == ReasonText().size() - 1);
}

TEST_CASE("a reason that is no known code is shown as it is") {
  for (const char* stored :
       {"", ":", "+own-copy", "level-lighter", "a-later-code:1", "level-light is a word: so"})
    CHECK(explain_unavailable(stored) == stored);
}

}  // namespace coldtrace
