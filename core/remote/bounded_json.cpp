#include "core/remote/bounded_json.hpp"

#include "core/remote/messages.hpp"

namespace mantissa::remote {
namespace {

/// Stops the parser at what would take a deep stack, much memory or quadratic time to build.
class Bounds final : public json::Json::json_sax_t {
 public:
  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(string_t& /*key*/) override { return ++keys_.back() <= max_keys; }
  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const json::Json::exception& /*error*/) override {
    throw InputError("it is not JSON");
  }

 private:
  static constexpr Index max_values = 1'000'000;
  static constexpr Index max_keys = 4096;
  static constexpr std::size_t max_depth = 32;

  bool count() { return ++values_ <= max_values; }
  bool enter() {
    keys_.push_back(0);
    return count() && keys_.size() <= max_depth;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<Index> keys_;  ///< Of each open bracket.
  Index values_ = 0;
};

}  // namespace

json::Json parse_bounded(std::string_view text) {
  if (std::ssize(text) > max_message_bytes)
    throw InputError("it is over the limit of " + bytes_text(max_message_bytes));
  if (Bounds bounds; !json::Json::sax_parse(text, &bounds))
    throw InputError("it has too many values, or its brackets go too deep");
  json::Json json = json::Json::parse(text);
  json::require(json.is_object(), json, "an object in braces");
  return json;
}

}  // namespace mantissa::remote
