// The safetensors format, read and written a part at a time so that no whole copy is in memory.
#pragma once

#include <fstream>
#include <map>
#include <span>
#include <vector>

#include "core/base/files.hpp"
#include "core/numeric/dtype.hpp"

namespace mantissa {

struct SavedTensor {
  std::string name;
  std::string type;  ///< F64, F32, F16, BF16, BOOL, U8, or from I8 to I64.
  std::vector<Index> shape;
};

std::string safetensors_type(DType type);

/// Every fault is an `InputError` that names the file.
class SafetensorsReader {
 public:
  /// Checks the whole header against the file's size.
  explicit SafetensorsReader(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const std::vector<SavedTensor>& tensors() const { return tensors_; }
  const SavedTensor* find(const std::string& name) const;

  /// Reads elements from number `first` on.
  void read(const SavedTensor& tensor, Index first, std::span<double> values);
  std::vector<std::byte> read_stored(const SavedTensor& tensor, Range elements);

 private:
  void read_header(Index file_bytes);
  [[noreturn]] void reject(const std::string& fault) const;

  std::filesystem::path path_;
  std::ifstream file_;
  std::vector<SavedTensor> tensors_;
  std::map<std::string, Index> offsets_;
};

class SafetensorsWriter {
 public:
  SafetensorsWriter(const std::filesystem::path& path, std::span<const SavedTensor> tensors);

  /// Values must come in the order of the tensors.
  void append(const SavedTensor& tensor, std::span<const double> values);
  void append_stored(std::span<const std::byte> bytes) {
    file_.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  void commit() {
    file_.sync();
    file_.commit();
  }

 private:
  AtomicFile file_;
};

}  // namespace mantissa
