#include "ui/pages/view_state.hpp"

namespace mantissa::ui {

ViewState::ViewState(Session& session) : session_(session) {
  connect(&session, &Session::rearranged, this, &ViewState::follow_runs);
}

void ViewState::select(int run) {
  selected_folder_ = run == no_run ? "" : runs()[run].folder;
  if (std::exchange(selected_, run) != run) Q_EMIT selection_changed();
}

void ViewState::set_gpu(std::optional<GpuSpec> gpu) {
  gpu_ = std::move(gpu);
  Q_EMIT gpu_changed();
}

void ViewState::follow_runs() {
  const std::vector<RunRecord>& all = runs().records();
  const auto found = std::ranges::find(all, selected_folder_, &RunRecord::folder);
  select(found == all.end() || selected_folder_.empty() ? no_run : runs().number_of(*found));
  const std::filesystem::path first = all.empty() ? "" : all.front().folder;
  if (std::exchange(first_folder_, first) != first) steps_.set_zoom(std::nullopt);
}

}  // namespace mantissa::ui
