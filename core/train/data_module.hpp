// The examples of a comparison, and each run's pipeline to them.
#pragma once

#include <optional>

#include "core/data/loader/data_loader.hpp"
#include "core/train/resident_examples.hpp"

namespace mantissa {

class DataModule {
 public:
  /// Opens the data. It uploads the examples if a run's pipeline is left to it and the device is a
  /// GPU with room. Throws `InputError`.
  DataModule(const Setup& setup, Backend& backend, Control& control);

  const Dataset& data() const { return *data_; }
  /// Null unless a run's pipeline is `Resident`.
  const ResidentExamples* resident() const { return resident_.get(); }

  /// For a name in the settings: that one, or for `auto` the best that fits.
  Pipeline pipeline_for(std::string_view name) const;

  /// With a cache of its own.
  std::unique_ptr<DataLoader> new_loader(Pipeline pipeline);

  /// Reads the files that the runs will, so that the first run does not warm the system's cache for
  /// the others. False if they are too many for it to hold.
  bool warm_files(Control& control) const;

 private:
  CacheSize cache_size(Pipeline pipeline) const;

  const Setup& setup_;
  bool on_gpu_;
  std::unique_ptr<Dataset> data_;
  std::unique_ptr<ResidentExamples> resident_;
  LoaderShape shape_;
  Index spare_ram_ = 0;
  std::optional<DiskCache> disk_;
};

}  // namespace mantissa
