// What tests of every part need: scratch folders, small data, and expectations of refusal.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "core/backend/backend.hpp"
#include "core/base/error.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa::test {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// Sets an environment variable for as long as it lives. No other thread may be running.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ~ScopedVariable();
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::string earlier_;
};

/// Throws, and so fails the test, if it is empty.
template <class Value>
Value present(const std::optional<Value>& value) {
  if (!value) throw std::runtime_error("a value is missing");
  return *value;
}

/// The message of the `InputError` that `work` throws.
std::string refusal_of(const std::function<void()>& work);

/// With any folders above it.
void put_file(const fs::path& path, const std::string& bytes);

std::string idx_bytes(const std::vector<Index>& extents, const std::string& values);

/// Random images whose labels count 0, 1, 2 over and over. `image` is H, W and perhaps C.
void write_idx_folder(const fs::path& folder, Index examples, const std::vector<Index>& image);

inline constexpr const char* every_layer_model = MANTISSA_TESTS "/models/every_layer.json";
inline constexpr const char* every_sequence_layer_model =
    MANTISSA_TESTS "/models/every_sequence_layer.json";

/// Small enough to train in milliseconds.
Experiment small_experiment(const std::string& model, std::vector<std::string> precisions);

/// Trains, and opens the folder again so that the records hold their steps.
std::vector<RunRecord> train(const Experiment& experiment, const fs::path& folder);

std::vector<double> losses_of(const RunRecord& run);

/// A finished run that never trained, for tests of tables and charts.
RunRecord made_up_run(const std::string& precision, const std::vector<double>& losses);

Backend& cpu();

}  // namespace mantissa::test
