// One run's model as a picture, coloured by what the user chooses.
#pragma once

#include <QThreadPool>

#include "ui/charts/run_charts.hpp"
#include "ui/controls/card.hpp"
#include "ui/pages/model_picture.hpp"

class QComboBox;
class QLabel;
class QScrollArea;

namespace mantissa::ui {

class ModelCard final : public Card {
  Q_OBJECT

 public:
  ModelCard();
  ~ModelCard() override { reader_.waitForDone(); }

  /// The run may be `no_run`, and the probe null. The model is read away from the window's thread.
  void show_run(const RunSet& runs, int run, const Probe* probe);
  /// Null until the model has been read.
  const MappedLayer* selected() const { return selected_ < 0 ? nullptr : &layers_[selected_]; }
  void select(const std::string& name);

 Q_SIGNALS:
  /// `show_run` should follow.
  void changed();

 private:
  void read_model(const RunRecord& run);
  void choose(int layer);
  /// The chosen one, or formats where the probe has no values for it.
  int colouring_for(const Probe* probe) const;
  /// It also returns the layer that is most worth a look.
  std::pair<std::vector<LayerPaint>, int> paints_for(const RunRecord& run,
                                                     const Probe* probe) const;

  QLabel* title_;
  QLabel* note_;
  QComboBox* colouring_;
  LayerStrip* strip_;
  ModelPicture* picture_;
  QScrollArea* scroll_;
  std::optional<std::pair<Settings, Recipe>> read_for_;
  std::vector<MappedLayer> layers_;
  QString fault_;
  int selected_ = -1;
  std::string chosen_name_;  ///< By the user. It stays chosen in other runs of the model.
  int readings_ = 0;
  QThreadPool reader_;
};

}  // namespace mantissa::ui
