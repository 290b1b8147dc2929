#include "core/train/data_module.hpp"

#include "core/base/machine.hpp"

namespace mantissa {
namespace {

constexpr Index default_disk_limit = Index{10} << 30;

}  // namespace

DataModule::DataModule(const Setup& setup, Backend& backend, Control& control)
    : setup_(setup), on_gpu_(backend.info().is_gpu()), data_(open_examples(setup)) {
  const Settings& settings = setup.settings;
  const BoundProgram& step = setup.compiled.front().step;
  shape_ = {settings.step_examples(), step.program[step.inputs].bytes() / settings.step_examples(),
            setup.data.target_bytes(), settings.steps};
  check_memory(setup, backend);  // The data has taken its share by now.
  spare_ram_ = std::max<Index>(0, free_host_memory() - (on_gpu_ ? 0 : setup.total_bytes()));
  if (std::count(setup.pipelines.begin(), setup.pipelines.end(), Settings::automatic) > 0) {
    resident_ = ResidentExamples::upload(setup, *data_, backend, control);
  }
}

Pipeline DataModule::pipeline_for(std::string_view name) const {
  if (name != Settings::automatic) {
    return static_cast<Pipeline>(std::find(pipeline_names.begin(), pipeline_names.end(), name) -
                                 pipeline_names.begin());
  }
  if (resident_) return Pipeline::Resident;
  if (setup_.data.is_table || setup_.data.is_text()) return Pipeline::Serial;
  const auto fits = [&](Pipeline cache) {
    const CacheSize size = cache_size(cache);
    return size.limit / (size.example_bytes + DiskCache::header_bytes) >= size.examples;
  };
  if (shape_.steps > setup_.steps_per_epoch()) {
    if (fits(Pipeline::CacheRam)) return Pipeline::CacheRam;
    if (setup_.data.has_files && fits(Pipeline::CacheDisk)) return Pipeline::CacheDisk;
  }
  // For quick work on a CPU, workers would only take cores from the step, and blur its time.
  return setup_.data.has_files || on_gpu_ ? Pipeline::Prefetch : Pipeline::Serial;
}

std::unique_ptr<DataLoader> DataModule::new_loader(Pipeline pipeline) {
  const Settings& settings = setup_.settings;
  std::unique_ptr<ExampleCache> cache;
  if (pipeline == Pipeline::CacheRam) cache = new_ram_cache(cache_size(pipeline));
  if (pipeline == Pipeline::CacheDisk) {
    const std::filesystem::path default_value =
        cache_folder().empty() ? "" : cache_folder() / "examples";
    if (!disk_)
      disk_.emplace(settings.cache_folder.empty() ? default_value
                                                  : std::filesystem::path(settings.cache_folder),
                    setup_.data, *data_, cache_size(pipeline));
    cache = disk_->view_for_run();
  }
  const bool has_workers = pipeline != Pipeline::Serial && pipeline != Pipeline::Resident;
  LoaderShape shape = shape_;
  // Work that `auto` would do between the steps of one epoch stays there when it adds a cache.
  shape.prefetches =
      on_gpu_ || setup_.data.has_files ||
      std::ranges::count(setup_.pipelines, Settings::automatic) < std::ssize(setup_.pipelines);
  return std::make_unique<DataLoader>(*data_, example_order(setup_), shape,
                                      has_workers ? threads_of(settings) : 0, std::move(cache));
}

bool DataModule::warm_files(Control& control) const {
  Index room = spare_ram_ / 2;
  for (const Index example : examples_used(setup_)) {
    if (!control.proceed()) break;
    room -= data_->warm(example);
    if (room < 0) return false;
  }
  return true;
}

CacheSize DataModule::cache_size(Pipeline pipeline) const {
  const Index given = setup_.settings.cache_limit;
  Index limit = given > 0 ? given : default_disk_limit;
  // Every run has a cache of its own, so they share the RAM.
  const Index share = spare_ram_ / std::ssize(setup_.compiled);
  if (pipeline == Pipeline::CacheRam)
    limit = given > 0 ? std::min(given, share - share / 4) : share / 2;
  return {setup_.data.train_examples, shape_.input_bytes + shape_.target_bytes, limit,
          setup_.settings.resolution};
}

}  // namespace mantissa
