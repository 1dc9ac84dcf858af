package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// A server sees one credential for all of a team's agents and cannot keep their
// tasks apart, so Toolgate remembers who started each.
const taskLife = 30 * 24 * time.Hour

// taskOwner returns the id of the agent that started a task, or "".
func (v *visit) taskOwner(ctx context.Context, target *server, taskID string) (string, error) {
	mark, err := v.store(ctx).Mark(models.TaskMark, models.Digest(target.ID, taskID))
	if errors.Is(err, models.ErrNotFound) {
		return "", nil
	}
	return mark.AgentID, err
}

// claimTask notes the task that a response hands to this agent.
func (v *visit) claimTask(ctx context.Context, target *server, reply *wire.Reply) {
	if taskID := reply.CreatedTask(); taskID != "" && len(v.request.Tasks) == 0 {
		v.remember(
			ctx,
			taskLife,
			models.Mark{Kind: models.TaskMark, Name: models.Digest(target.ID, taskID), AgentID: v.agent.ID, ServerID: target.ID},
		)
	}
}

func (v *visit) checkTasks(ctx context.Context, target *server) error {
	for _, taskID := range v.request.Tasks {
		owner, err := v.taskOwner(ctx, target, taskID)
		if err != nil {
			return err
		}
		if owner != v.agent.ID {
			return refuse(http.StatusOK, wire.CodeInvalidParams, "There is no task %.80q.", taskID)
		}
	}
	return nil
}

func (v *visit) filterTasks(ctx context.Context, target *server, result wire.Object) (wire.Object, error) {
	var own []wire.Value
	for _, task := range wire.AsArray(result.Get("tasks")) {
		owner, err := v.taskOwner(ctx, target, wire.AsObject(task).Text("taskId"))
		if err != nil {
			return nil, err
		}
		if owner == v.agent.ID {
			own = append(own, task)
		}
	}
	return result.With("tasks", wire.Array(own...)), nil
}

// aboutForeignTask lets through news of a task with no owner yet, which can
// overtake the response that hands it out.
func (v *visit) aboutForeignTask(ctx context.Context, target *server, message *wire.Reply) (bool, error) {
	if !strings.HasPrefix(message.Method, "notifications/tasks") {
		return false, nil
	}
	owner, err := v.taskOwner(ctx, target, message.Params().Text("taskId"))
	return owner != "" && owner != v.agent.ID, err
}
